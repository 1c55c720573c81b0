package ledger

import "github.com/evenstep/evenstep/internal/metrics"

type series struct {
	nodes, leases                   metrics.Gauge
	acquired, taken, unavailable    metrics.Counter
	failedRenewals, doubts, burials metrics.Counter
	lost, deaths, swept             metrics.Counter
}

func declare(m metrics.Maker) *series {
	refused := m.Counter("ledger_refused", "Calls to the cluster's ledger that were refused.", "reason")
	lapses := m.Counter("ledger_lapses", "Trouble with this node's own lease, by how far it went.", "stage")
	return &series{
		nodes:          m.Gauge("ledger_nodes", "Live nodes of the cluster, as this one sees it.").WithLabelValues(),
		leases:         m.Gauge("ledger_leases", "Names that this node holds.").WithLabelValues(),
		acquired:       m.Counter("ledger_acquired", "Names that this node has taken.").WithLabelValues(),
		lost:           m.Counter("ledger_lost", "Names that were taken from this node.").WithLabelValues(),
		deaths:         m.Counter("ledger_deaths", "Nodes that this one was the first to find dead.").WithLabelValues(),
		swept:          m.Counter("ledger_swept", "Abandoned records and objects that this node removed.").WithLabelValues(),
		taken:          refused.WithLabelValues("taken"),
		unavailable:    refused.WithLabelValues("unavailable"),
		failedRenewals: lapses.WithLabelValues("renewal_failed"),
		doubts:         lapses.WithLabelValues("in_doubt"),
		burials:        lapses.WithLabelValues("taken_for_dead"),
	}
}
