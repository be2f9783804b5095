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
  - Tasks:
      - Command line: commands.md
      - Reading files: data.md
      - Forecasting: forecasting.md
      - Backtesting: backtesting.md
      - Many series: many.md
      - System identification: identification.md
      - Classification: classification.md
      - Online learning: online.md
      - The report: report.md
      - From ReservoirPy: reservoirpy.md
  - Models:
      - Models: models.md
      - The reservoir: reservoir.md
      - Architectures: architectures.md
      - Diagnostics: diagnostics.md
  - Search:
      - Methods: search.md
      - Spaces, folds and losses: spaces.md
      - Guided search: guided.md
      - Dependence plot: dependence.md
      - Resuming: resuming.md
      - Clusters: clusters.md
  - Theory:
      - Separation: separation.md
      - Bounds: theory.md
      - Concentration: concentration.md
  - Reference:
      - API: api.md
      - Formats and compatibility: formats.md
      - Limits: limits.md
      - Benchmarks: benchmarks.md
      - Inside Echolet: internals.md
