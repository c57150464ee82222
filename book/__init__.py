"""The book's chapters, its Sphinx extension, and the tools that refresh and preview its pages."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
