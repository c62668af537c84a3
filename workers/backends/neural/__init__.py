"""All that needs torch. Nothing here imports the database or Celery."""
