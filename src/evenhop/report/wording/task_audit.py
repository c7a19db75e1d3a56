"""What local homophily is in each task."""

from evenhop.measures.tasks import TASKS

HOMOPHILY = {name: kind.homophily for name, kind in TASKS.items() if kind.homophily}
