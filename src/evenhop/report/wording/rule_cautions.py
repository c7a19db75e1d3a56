"""The name by which training still finds `fixes.groups.cautions`."""

from evenhop.fixes.groups import cautions as cautions
