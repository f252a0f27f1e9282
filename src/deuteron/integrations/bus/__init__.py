"""The message bus. Only a worker whose files ask for it imports oslo.messaging."""
