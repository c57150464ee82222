title: tosa-spec
author: the tosa-spec contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [_build, ".*", "**/.*", build, dist, tests, tosa_spec]

# Chapters run as the book is built. Notebooks are shown with their stored outputs, which nbval checks.
execute:
  execute_notebooks: force
  exclude_patterns: ["*.ipynb"]
  timeout: 120
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  favicon: book/static/icon.svg
  extra_footer: An independent implementation, under the Apache-2.0 licence. Arm's TOSA specification is the normative text.

latex:
  use_jupyterbook_latex: false

sphinx:
  local_extensions:
    book.extension: .
  recursive_update: true
  config:
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    default_role: literal
    # In full, to leave out sphinx_thebe, whose script comes from the network.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx.ext.autodoc
      - sphinx-mathjax-offline
      - sphinx_click
      - book.extension
    html_show_copyright: false
    html_static_path: [book/static]
    html_theme_options:
      logo: {text: tosa-spec, image_light: book/static/icon.svg, image_dark: book/static/icon.svg, alt_text: ""}
      navbar_persistent: []
      pygments_light_style: github-light
      pygments_dark_style: github-dark
      search_bar_text: Search for an operator or a rule
      use_fullscreen_button: false
    toc_object_entries: false
    myst_heading_anchors: 4
    nb_execution_raise_on_error: false
    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_render_markdown_format: myst
