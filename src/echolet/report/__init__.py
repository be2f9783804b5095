"""Charts and the report page. Each chart is an Altair chart: it shows in a notebook, and ``write_chart`` saves it."""

from echolet.charts.pictures import write_chart
from echolet.charts.predictions import confusion_chart
from echolet.report.dependence import dependence_plot
from echolet.report.model_charts import (
    forecast_chart,
    horizon_chart,
    memory_chart,
    prediction_chart,
    residual_chart,
    separation_chart,
    time_scale_chart,
)
from echolet.report.page import write_report
from echolet.report.search_charts import cost_chart, influence_chart, progress_chart

__all__ = [
    "confusion_chart",
    "cost_chart",
    "dependence_plot",
    "forecast_chart",
    "horizon_chart",
    "influence_chart",
    "memory_chart",
    "prediction_chart",
    "progress_chart",
    "residual_chart",
    "separation_chart",
    "time_scale_chart",
    "write_chart",
    "write_report",
]
