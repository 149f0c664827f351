"""The figures and the page of one dataset."""

from tabular.pipelines.reporting.pipeline import create_pipeline

__all__ = ["create_pipeline"]
