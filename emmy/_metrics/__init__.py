"""One file per metric, from columns to a Reading."""
