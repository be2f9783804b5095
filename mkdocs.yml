site_name: Echolet
theme:
  name: mkdocs
  highlightjs: false
markdown_extensions:
  - pymdownx.highlight:
      use_pygments: true
      noclasses: true
  - pymdownx.superfences
  - tables
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warnings: false
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - Studio: studio.md
  - Forecast:
      - data.md
      - forecasting.md
      - drivers.md
      - Dates and calendars: calendars.md
      - backtesting.md
      - many.md
      - daily.md
      - dynamics.md
  - Other jobs:
      - sensors.md
      - regression.md
      - identification.md
      - classification.md
      - online.md
      - export.md
      - reservoirpy.md
  - Tune:
      - search.md
      - guided.md
      - objectives.md
      - report.md
      - architectures.md
      - workbench.md
      - diagnostics.md
      - separation.md
  - Methods:
      - models.md
      - how-forecasts-work.md
      - how-simulations-work.md
      - how-searches-work.md
      - how-diagnostics-work.md
      - theory.md
      - reproduction.md
  - Reference:
      - commands.md
      - api.md
      - reservoir.md
      - spaces.md
      - formats.md
      - limits.md
      - benchmarks.md
      - internals.md
