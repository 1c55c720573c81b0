// Package peernet lets tests put packages p2p and client/p2p on a virtual
// network, which their own API cannot name. They fill in the variables.
package peernet

import "github.com/pion/transport/v5"

var (
	// Client takes a *Options of client/p2p.
	Client func(options any, net transport.Net)
	// Relay takes a *p2p.TURNConfig.
	Relay func(config any, net transport.Net)
)
