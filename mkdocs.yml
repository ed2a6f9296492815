site_name: pgnet
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
validation:
  anchors: warn
  links:
    not_found: info # notebooks and models lie outside docs/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            filters: ["!^_"]
            docstring_options:
              warnings: false
nav:
  - index.md
  - data.md
  - One fixed network:
      - model.md
      - readings.md
      - causes.md
      - results.md
      - sampling.md
      - directed.md
      - search.md
      - simulation.md
      - pymc.md
  - A network that rewires:
      - rewiring.md
      - relaxations.md
      - gibbs.md
  - trouble.md
  - Benchmarks:
      - benchmarks.md
      - benchmarks-traits.md
      - benchmarks-directed.md
      - benchmarks-rewiring.md
  - reference.md
  - Contributing:
      - extending.md
      - filters.md
      - format.md
