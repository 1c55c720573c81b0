package clustertest

import (
	"context"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/testpb"
)

// DryRun runs fn as the candidate of a dual run, and requires that it succeeds.
func DryRun(t testing.TB, s *evenstep.Session, fn func(context.Context, *evenstep.Session) error) {
	t.Helper()
	done := make(chan error, 1)
	_, err := evenstep.DualRun(
		func(context.Context, *evenstep.Session, *testpb.DoReq) (*testpb.DoRsp, error) { return nil, nil },
		func(ctx context.Context, s *evenstep.Session, _ *testpb.DoReq) (*testpb.DoRsp, error) {
			done <- fn(ctx, s)
			return nil, nil
		}, evenstep.DualRunOptions{Sample: 1})(t.Context(), s, &testpb.DoReq{})
	if err == nil {
		err = <-done
	}
	if err != nil {
		t.Errorf("in a dry run: %v", err)
	}
}
