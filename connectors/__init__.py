"""Files, stores, Kafka and the other systems that Nextlook reads and writes."""
