package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/evenstep/evenstep/internal/shelf"
)

const (
	firstPause = time.Second
	lastPause  = time.Minute
)

// Stats count a store's work since it was opened.
type Stats struct {
	// Uploaded files, Failures to upload one, and replays Refused for a full spool.
	Uploaded, Failures, Refused int
	// WaitingBytes is what the spool holds for upload.
	WaitingBytes int64
}

// Stats returns the counts so far.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

// Close makes a last try, for as long as ctx lasts, at uploading the spool. What
// it reports as left is picked up by the next Open. End the recorders first.
func (s *Store) Close(ctx context.Context) error {
	if s.spool == nil {
		return nil
	}
	defer s.abort()
	defer context.AfterFunc(ctx, s.abort)()
	s.quit()
	<-s.stopped
	return s.uploadAll(ctx)
}

func (s *Store) admit() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stats.WaitingBytes < s.config.MaxSpool {
		return nil
	}
	s.stats.Refused++
	return ErrSpoolFull
}

func (s *Store) spooled(name string) {
	info, err := os.Stat(s.spool.Path(name))
	s.mu.Lock()
	if err == nil {
		s.stats.WaitingBytes += info.Size()
	}
	if shelf.IsModule(name) {
		s.modules[name] = time.Now()
	}
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// waiting returns the files to upload, modules before the replays that need them.
func (s *Store) waiting() (names []string, err error) {
	replays, err := s.spool.Files("") // first, so that none is listed without its module
	modules, err2 := s.spool.Files(shelf.Modules)
	var total int64
	for i, f := range append(modules, replays...) {
		if i < len(modules) && strings.HasSuffix(f.Name(), ".wasm") {
			names, total = append(names, shelf.Modules+"/"+f.Name()), total+f.Size()
		} else if i >= len(modules) && strings.HasSuffix(f.Name(), shelf.Replay) {
			names, total = append(names, f.Name()), total+f.Size()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.WaitingBytes = total
	return names, errors.Join(err, err2)
}

func (s *Store) keepUploading(ctx context.Context, quit <-chan struct{}) {
	defer close(s.stopped)
	for pause := firstPause; ; {
		wake, wait := s.wake, lastPause // another process on this spool may have died
		if err := s.uploadAll(ctx); err == nil {
			pause = firstPause
		} else if ctx.Err() == nil {
			wake, wait, pause = nil, pause/2+rand.N(pause/2), min(2*pause, lastPause)
			s.config.Logger.Warn("replays wait for upload", "bucket", s.config.Bucket, "retry_in", wait, "error", err)
		}
		select {
		case <-wake:
		case <-time.After(wait):
		case <-quit:
			return
		}
	}
}

func (s *Store) uploadAll(ctx context.Context) error {
	adoptErr := s.spool.Adopt()
	names, err := s.waiting()
	left := len(names)
	for _, name := range names {
		failure := s.uploadFile(ctx, name)
		if failure == nil {
			left--
			continue
		}
		err = failure
		// One file that is unreadable or refused must not hold up the others,
		// but there is no use in trying them all on a store that is down.
		refusal, _ := errors.AsType[minio.ErrorResponse](failure)
		if _, local := errors.AsType[*fs.PathError](failure); !local && refusal.StatusCode/100 != 4 {
			break
		}
	}
	if err = errors.Join(err, adoptErr); err != nil {
		return fmt.Errorf("files left in the spool: %d: %w", left, err)
	}
	return nil
}

func (s *Store) uploadFile(ctx context.Context, name string) error {
	path := s.spool.Path(name)
	sent, err := s.send(ctx, name, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another process took it
	}
	if now, _ := os.Stat(path); err == nil && os.SameFile(sent, now) { // else it was replaced, and goes again
		err = os.Remove(path)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.stats.Uploaded++
		s.stats.WaitingBytes = max(s.stats.WaitingBytes-sent.Size(), 0)
	} else if ctx.Err() == nil {
		s.stats.Failures++
	}
	return err
}

func (s *Store) send(ctx context.Context, name, path string) (fs.FileInfo, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return info, s.upload(ctx, name, f, info.Size())
}
