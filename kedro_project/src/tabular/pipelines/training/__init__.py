"""A clean table and a target to a model and its held-out score."""

from tabular.pipelines.training.pipeline import create_pipeline, without_training

__all__ = ["create_pipeline", "without_training"]
