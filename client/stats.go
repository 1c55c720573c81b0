package client

import "github.com/evenstep/evenstep/internal/drop"

// Stats counts a client's messages: requests, responses, notifies and views.
// Handshakes, heartbeats and acknowledgements are left out, and a message that
// is sent again after a resume counts once.
type Stats struct {
	// Sent is how many were accepted for sending.
	Sent uint64
	// Received is how many arrived, with or without a subscriber.
	Received uint64
	// Dropped is how many datagrams, and realtime or soft messages, were dropped
	// here without an error: replaced, stale, forged and so on.
	Dropped uint64
}

// dropped needs mu.
func (c *Client) dropped(drop.Reason) { c.stats.Dropped++ }

// Stats returns the counts since [New].
func (c *Client) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}
