package trunk

import (
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func TestATrunkOpensAsInEarlierReleases(t *testing.T) {
	golden.Packets(t, "opening.txt", map[string][]byte{
		"/" + serviceName + "/" + streamDesc.StreamName: hello(1, 1),
	})
	if err := checkHello(hello(1, 1)); err != nil {
		t.Error(err)
	}
}
