"""A made-up online shop's payments, disputes and customers, as a processor would export them."""

from fraudsieve.payments.checkout_simulation.export import CheckoutExport, simulate_checkout

__all__ = ["CheckoutExport", "simulate_checkout"]
