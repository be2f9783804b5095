"""Charts and the report. Each chart is a Matplotlib figure: it shows in a notebook, and ``write_chart`` saves it."""

from echolet.charts.chart import chart_html
from echolet.charts.embedding import page_script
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
from echolet.report.search_charts import cost_chart, front_chart, influence_chart, progress_chart

__all__ = [
    "chart_html",
    "confusion_chart",
    "cost_chart",
    "dependence_plot",
    "forecast_chart",
    "front_chart",
    "horizon_chart",
    "influence_chart",
    "memory_chart",
    "page_script",
    "prediction_chart",
    "progress_chart",
    "residual_chart",
    "separation_chart",
    "time_scale_chart",
    "write_chart",
    "write_report",
]
