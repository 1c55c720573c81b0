package ledger

import (
	"reflect"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func TestRecordsOfEarlierReleasesAreReadWhole(t *testing.T) {
	golden.Messages(t, "records.txt", golden.Types{
		"node": reflect.TypeFor[nodeRecord](), "name": reflect.TypeFor[nameRecord](), "stash": reflect.TypeFor[stashRecord](),
	})
}
