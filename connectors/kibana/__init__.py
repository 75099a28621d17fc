"""Nextlook's views in Kibana."""

from connectors.kibana.api import check_kibana, import_objects
from connectors.kibana.views import saved_objects

__all__ = ["check_kibana", "import_objects", "saved_objects"]
