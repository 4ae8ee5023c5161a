"""Human decisions and the labels, leases and review requests around them."""
