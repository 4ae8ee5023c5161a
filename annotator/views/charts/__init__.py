"""Chart data for static/js/charts.js."""
