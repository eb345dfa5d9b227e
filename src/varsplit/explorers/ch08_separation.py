"""Chapter 8: whether a design separates the subject variance from the residual variance."""

import math
from dataclasses import dataclass

from ..phrases import counted
from .kit import (
    COLORS,
    DASH,
    Axis,
    Columns,
    Explorer,
    Frame,
    NumberBox,
    Panel,
    design_tool,
    figure,
    hidden,
    percent,
    two_variances,
    variance_boxes,
)

RADIUS = math.sqrt(-2 * math.log(0.05))  # of the circle that holds 95% of a standard bivariate normal distribution


def separation(
    m: int = 2,
    subjects: int = 50,
    icc: float = 4 / 13,
    total: float = 13,
    *,
    tau2: float | None = None,
    sigma2: float | None = None,
) -> Explorer:
    """Can this design tell the subject variance from the residual variance?

    It opens on τ² = 4 and σ² = 9.

    Parameters
    ----------
    m : int
        The number of measurements on each subject.
    subjects : int
        The number of subjects, N.
    icc : float
        The subjects' share of the variance, τ² / (τ² + σ²).
    total : float
        The variance of one measurement, τ² + σ².
    tau2, sigma2 : float, optional
        The subject and the residual variance, in place of `icc` and `total`.
    """
    given = {"tau2": tau2, "sigma2": sigma2}
    icc, total, variances = variance_boxes(icc, total, given, ["Subject variance, τ²", "Residual variance, σ²"])
    return design_tool(
        name="separation",
        question="Can this design tell the subject variance from the residual variance?",
        model=OneWayDesign,
        controls=[
            NumberBox("m", "Measurements per subject, m", m, (1, 200), whole=True),
            NumberBox("subjects", "Subjects, N", subjects, (2, 1_000_000), whole=True),
            NumberBox("icc", "ICC", icc, (1e-9, 1 - 1e-9)),
            NumberBox("total", "Total variance", total, (1e-9, 1e12)),
        ],
        groups={"The design": ["m", "subjects"], "Variation": ["tau2", "sigma2", "total", "icc"]},
        panels=[_angle_panel(), _ellipse_panel()],
        variances=variances,
    )


@dataclass(frozen=True)
class OneWayDesign:
    """One setting of the tool. With `between` = σ² + mτ², all follows from the two mean squares being independent."""

    m: int
    subjects: int
    icc: float
    total: float

    def stops(self) -> dict[str, list[float]]:
        return {
            "m": [1, 2, 3, 4, 5, 6, 8, 10, 20, 50],
            "subjects": [2, 3, 5, 10, 15, 20, 25, 30, 50, 100, 200, 500, 5000],
            "icc": [0.02, 0.05, 0.1, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9],
        }

    def presets(self) -> dict[str, dict[str, float]]:
        return {f"{N:,} × {m}": {"subjects": N, "m": m} for N, m in [(30, 1), (25, 4), (5, 2), (5000, 2), (2, 50)]}

    def frame(self) -> Frame:
        N, m = self.subjects, self.m
        tau2, sigma2 = two_variances(self.icc, self.total)
        between = sigma2 + m * tau2
        rho = 1 / math.sqrt(1 + (m - 1) * (between / sigma2) ** 2)
        angle = math.acos(rho)
        se_between = between * math.sqrt(2 / N)
        se_sigma2 = sigma2 * math.sqrt(2 / (N * (m - 1))) if m > 1 else math.inf
        se_tau2 = math.sqrt(se_between**2 + se_sigma2**2) / m
        se_tau2_reml = math.sqrt(se_between**2 * N / (N - 1) + se_sigma2**2) / m  # the mean takes one df

        design = f"{counted(N, 'subject')} × {counted(m, 'measurement')}"
        if m == 1:
            region = _band(self.total, se_between)
            sentence = (
                f"With one measurement on each of {N:,} subjects the two patterns coincide, and only the sum "
                "τ² + σ² can be estimated. More subjects narrow the band but never close it. Measure some subjects "
                "twice."
            )
        else:
            turns = [math.pi * step / 30 for step in range(61)]
            y = [sigma2 + RADIUS * se_sigma2 * math.sin(turn) for turn in turns]
            x = [(between + RADIUS * se_between * math.cos(turns[at]) - y[at]) / m for at in range(len(turns))]
            region = {"x": x, "y": y}
            sentence = f"With {design}, the two variances can be told apart (ρ = {figure(rho)})"
            sentence += _precision(se_tau2 / tau2, se_tau2_reml / tau2, se_sigma2 / sigma2)
        return Frame(
            tables={
                "arrows": _arrows(angle),
                "arc": _arc(angle),
                "region": region,
                "truth": {"x": tau2, "y": sigma2, "zero": 0},
            },
            facts={
                "ρ": figure(rho),
                "Angle": f"{math.degrees(angle):.1f}°",
                "SE of τ² (ML)": figure(se_tau2, 4),
                "SE of τ² (REML)": figure(se_tau2_reml, 4),
                "SE of σ² (ML)": figure(se_sigma2, 4),
            },
            sentence=sentence,
            design=f"{design}, ICC {self.icc:.2g}",
            code=(
                "import varsplit as vs\n\n"
                f"layout = vs.nested(subject={N}, visit={m})\n"
                f'variances = {{"subject": {tau2:.10g}, "Residual": {sigma2:.10g}}}\n'
                'study = vs.Study("~ 1 + (1 | subject)", layout, variances)\n'
                "study.diagnose()"
            ),
            ranges={"estimates": [-0.6 * self.total, 1.7 * self.total]},
        )


def _precision(subject: float, subject_reml: float, residual: float) -> str:
    """The end of the sentence, from the relative standard errors."""
    reml = f" ({percent(subject_reml)} by REML)" if subject_reml > 1.05 * subject else ""
    sizes = f"{percent(subject)} of τ²{reml} and {percent(residual)} of σ²"
    if max(subject_reml, residual) > 0.5:
        return f", but only roughly: the standard errors are {sizes}."
    return f". The standard errors are {sizes}."


def _arrows(angle: float) -> Columns:
    x, y, degrees = math.cos(angle), math.sin(angle), math.degrees(angle)
    return {"zero": 0, "one": 1, "x": x, "y": y, "heading": 90 - degrees, "text": f"{degrees:.0f}°"}


def _arc(angle: float) -> Columns:
    sweep = [angle * step / 12 for step in range(13)]
    return {"x": [0.2 * math.cos(turn) for turn in sweep], "y": [0.2 * math.sin(turn) for turn in sweep]}


def _band(total: float, se: float) -> Columns:
    """The strip in which the estimate of τ² + σ² falls 95% of the time. It runs off the chart at both ends."""
    corners = [(-3, 1), (3, 1), (3, -1), (-3, -1), (-3, 1)]
    return {"x": [total * x for x, _ in corners], "y": [total * (1 - x) + 1.96 * se * side for x, side in corners]}


def _angle_panel() -> Panel:
    panel = Panel(
        "The two whitened patterns",
        "Two arrows, one for each variance. The cosine of the angle between them is ρ; at 0 degrees they coincide.",
        Axis("ρ, the shadow of one on the other", -0.06, 1.1, [0, 0.25, 0.5, 0.75, 1], grid=False),
        hidden(-0.06, 1.1),
        height=250,
        square=True,
    )
    head = {"shape": "triangle", "size": 150}
    heading = {"angle": {"field": "heading", "type": "quantitative", "scale": None}}
    panel.rules("pinned_arrows", "zero", "zero", "x", "y", strokeDash=DASH, strokeWidth=1.5)
    panel.line("arc", "x", "y", strokeWidth=1, opacity=0.7)
    panel.rules("arrows", "x", "y", y2="zero", opacity=0.45, strokeDash=[2, 3])
    panel.rules("arrows", "zero", "zero", x2="one", color=COLORS.unit, strokeWidth=5, label="Subject, τ²")
    panel.points("arrows", "one", "zero", color=COLORS.unit, angle=90, shape="triangle", size=280)
    panel.rules("arrows", "zero", "zero", "x", "y", color=COLORS.residual, strokeWidth=3, label="Residual, σ²")
    panel.points("arrows", "x", "y", color=COLORS.residual, encode=heading, **head)
    panel.text("arrows", "zero", "zero", "text", dx=52, dy=-15, align="left", fontSize=14, fontWeight="bold")
    return panel


def _ellipse_panel() -> Panel:
    panel = Panel(
        "Where 95% of the estimates would fall",
        "An ellipse around the true pair of variances. With one measurement per subject it is an endless band.",
        Axis("Estimate of τ²", -0.6, 1.7, follows="estimates"),
        Axis("Estimate of σ²", -0.6, 1.7, follows="estimates"),
        height=250,
        square=True,
    )
    panel.rules("truth", x="zero", opacity=0.4)
    panel.rules("truth", y="zero", opacity=0.4)
    panel.line("region", "x", "y", color=COLORS.unit, fill=COLORS.unit, fillOpacity=0.18, label="By the ML information")
    panel.line("pinned_region", "x", "y", strokeDash=DASH, strokeWidth=1.5)
    panel.points("truth", "x", "y", size=16, label="True values")
    return panel
