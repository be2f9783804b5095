"""Charts and the report page."""

from echolet.report.page import write_report

__all__ = ["write_report"]
