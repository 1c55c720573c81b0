package chat

import (
	"reflect"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func TestRecordsAndOrdersOfEarlierReleasesAreReadWhole(t *testing.T) {
	golden.Messages(t, "messages.txt", golden.Types{
		"line": reflect.TypeFor[record](), "mutes": reflect.TypeFor[mutes](), "order": reflect.TypeFor[order](),
	})
}
