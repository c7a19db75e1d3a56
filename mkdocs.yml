site_name: evenhop
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.highlight
nav:
  - index.md
  - Using it:
      - auditing.md
      - reading-the-report.md
      - repair.md
      - stress-tests.md
      - methods.md
      - your-own-method.md
      - studies.md
  - Reference:
      - datasets.md
      - formats.md
      - api.md
      - architecture.md
      - departures.md
  - Evidence:
      - results.md
      - tables/degree-fairness.md
      - tables/homophily-shift.md
      - calibration.md
      - performance.md
