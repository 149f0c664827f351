"""Many datasets through one Kedro project.

Imports run one way: `scratch` -> `batch` -> `worker` -> the other modules here, which `split` and
the project itself use too. The command's process runs `batch` and never opens a Kedro session.
"""
