"""Kafka. Messages travel through aiokafka, which shares the agents' event loop; kafka-python administers."""
