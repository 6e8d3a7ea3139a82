"""A slow, obvious statement of what sdkfast must do, for samples that are well-formed JSON.

It shares no code with the product. Token ids come from one plain `tokenizers` call for each text.
"""

from reference.rows import Reference

__all__ = ["Reference"]
