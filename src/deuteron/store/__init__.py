"""SQL: tables, migrations, transactions, pending keys and the outbox."""
