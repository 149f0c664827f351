"""In a worker process, which holds one Kedro project. Others import only `tasks` and `serve`."""
