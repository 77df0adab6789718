# scripts/site gathers the pages in build/site-source, and builds this.
site_name: Kiln
docs_dir: ../../build/site-source
site_dir: ../../build/site
use_directory_urls: false  # So that the site works from disk.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: docs/site/
theme: readthedocs
markdown_extensions:
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../../build/site-source/.python]
          options:
            extensions: [overloads.py]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - README.md
  - Start: [docs/install.md, docs/tutorial-python.md, docs/tutorial-cpp.md, docs/gallery.md]
  - Equations: [docs/meshes.md, docs/forms.md, docs/solving.md]
  - Programs: [docs/solve.md, docs/flow.md, docs/applications.md]
  - Device code: [docs/kernels.md, docs/okl.md, docs/patterns.md, docs/operators.md]
  - docs/machines.md
  - docs/performance.md
  - docs/porting.md
  - Look-up: [docs/reference.md, python.md, C++ interface: cpp/annotated.html, CHANGELOG.md]
  - docs/architecture.md
