"""Mask contact details in reports and exports."""

from annotator.formats.masking.contacts import has_contact_details, mask_contact_details

__all__ = ["has_contact_details", "mask_contact_details"]
