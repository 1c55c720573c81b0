// Package clustered is what the services may do with a cluster's node and a
// game may not. Package cluster fills in the variables.
package clustered

import (
	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/ledger"
	"github.com/evenstep/evenstep/internal/trunk"
)

// Parts are the insides of a node. The broker and the ledger are closed after
// the server's shutdown has waited for all work begun with Inside.Go.
type Parts struct {
	Server *evenstep.Server
	Inside inside.Server
	Broker *broker.Broker
	Ledger *ledger.Ledger
	Mesh   *trunk.Mesh
}

// Of takes a *cluster.Node.
var Of func(node any) Parts

// BrokerConfig takes a cluster.NATS.
var BrokerConfig func(nats any) broker.Config
