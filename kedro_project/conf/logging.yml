# Plain lines: Kedro's default handler would read brackets in users' names as markup.
version: 1
disable_existing_loggers: false
formatters:
  plain:
    format: "%(message)s"
handlers:
  console:
    class: logging.StreamHandler
    formatter: plain
    stream: ext://sys.stdout
loggers:
  kedro:
    level: WARNING
  tabular:
    level: INFO
root:
  handlers: [console]
