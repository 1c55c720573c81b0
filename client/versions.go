package client

import "github.com/evenstep/evenstep/wire"

// ServerVersion returns the server's schema version as of the last login, or 0.
func (c *Client) ServerVersion() uint32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.serverVersion
}

// Supports reports whether the server takes messages of msg's type: they are
// not newer than it, nor past their last day. msg may be a nil pointer.
func (c *Client) Supports(msg wire.Message) bool {
	typ := msg.WireType()
	return typ.Since <= c.ServerVersion() && (typ.Until.IsZero() || c.ServerTime().Before(typ.Until))
}
