"""The released path of `workflow.run`."""

from scalelab.profiling.workflow.run import Job, run_job, script_job

__all__ = ["Job", "run_job", "script_job"]
