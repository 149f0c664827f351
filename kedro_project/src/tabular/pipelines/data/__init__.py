"""Raw text to a typed, clean table."""

from tabular.pipelines.data.pipeline import create_pipeline

__all__ = ["create_pipeline"]
