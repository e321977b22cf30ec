site_name: oddstar
strict: true
use_directory_urls: false  # So that the site also opens from disk.

theme:
  name: readthedocs
  highlightjs: false  # It would come from another site.
extra_css: [site.css]

nav:
  - Start:
      - index.md
      - tutorial.md
      - gallery.md
      - glossary.md
  - Make an atlas:
      - getting-data.md
      - formats.md
      - catalogs.md
      - building.md
      - simulation.md
      - cluster.md
  - Explore:
      - portal.md
      - selections.md
      - discovery.md
      - learning.md
      - measurements.md
  - Share:
      - reports.md
      - hosting.md
  - Method and evidence:
      - method.md
      - reproducing-the-paper.md
      - validation.md
      - performance.md
  - Reference:
      - commands.md
      - python.md
      - api.md
      - atlas-format.md
      - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [scripts/docstrings.py]
            docstring_style: null
            filters: ["!^_"]
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
