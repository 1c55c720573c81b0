package console

import (
	"reflect"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func (q question[Req, Rsp]) list(types golden.Types) { golden.Call[Req, Rsp](types, q.name) }

func TestQuestionsAndPoliciesOfEarlierReleasesAreReadWhole(t *testing.T) {
	types := golden.Types{"policy": reflect.TypeFor[policy]()}
	for _, q := range questions {
		q.(interface{ list(golden.Types) }).list(types)
	}
	golden.Messages(t, "messages.txt", types)
}
