// Package wasmhost runs a simulation from the WebAssembly module that
// `evenstep build` made of it, so that a server can take a new version without
// a restart and an old replay can be verified by the code that played it.
//
// It owns the sandbox. A module gets no files, network, real clock or real
// randomness, and one that traps, spins, exits or eats memory fails its own
// machine only. It imports package sim and wazero, and not the server.
package wasmhost

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/evenstep/evenstep/internal/abi"
	"github.com/evenstep/evenstep/internal/describe"
	"github.com/evenstep/evenstep/internal/wasmfile"
	"github.com/evenstep/evenstep/sim"
)

const (
	maxModuleSize = 64 << 20
	pageSize      = 64 << 10
)

// Config bounds each machine of a module.
type Config struct {
	// MaxMemory is the most memory of one machine, in bytes, with its assets and
	// snapshots. The default is 256 MiB, and the most is 2 GiB.
	MaxMemory int64
	// CallTimeout is the longest that one call of a machine, such as Step, may
	// take. The default is 1 s.
	CallTimeout time.Duration
	// OpenTimeout is the longest that starting the module and then describing
	// the game or opening a match may take. The default is 10 s.
	OpenTimeout time.Duration
	// Interpret skips compiling to machine code: Load is quicker, and a step
	// far slower. CPUs other than amd64 and arm64 always interpret.
	Interpret bool
}

// The reasons for which the sandbox stops a machine. Every later call of that
// machine returns the same error. Test for them with errors.Is.
var (
	ErrTimeout = errors.New("wasmhost: the module ran out of time")
	ErrMemory  = errors.New("wasmhost: the module ran out of memory")
	ErrCrashed = errors.New("wasmhost: the module crashed")
	ErrReply   = errors.New("wasmhost: the module gave a malformed reply")
)

// A Module is a [sim.Program], compiled once for any number of matches. It is
// safe for concurrent use. The collector frees it once it and its machines are
// out of use, so matches can finish on a module that has been replaced.
type Module struct {
	config      Config
	bytes       []byte
	sum         [sha256.Size]byte
	runtime     wazero.Runtime
	compiled    wazero.CompiledModule
	described   []byte
	description *sim.Description
}

var _ sim.Program = (*Module)(nil)

// Load checks and compiles a module of up to 64 MiB, which takes seconds of CPU,
// and asks it to describe its game. It keeps a copy of module.
func Load(module []byte, config Config) (*Module, error) {
	switch {
	case len(module) > maxModuleSize:
		return nil, fmt.Errorf("wasmhost: the module has %d bytes; the most is %d", len(module), maxModuleSize)
	case config.MaxMemory < 0 || config.MaxMemory > 2<<30 || config.CallTimeout < 0 || config.OpenTimeout < 0:
		return nil, errors.New("wasmhost: no option may be negative, nor MaxMemory above 2 GiB")
	}
	config.MaxMemory = cmp.Or(config.MaxMemory, 256<<20)
	config.CallTimeout = cmp.Or(config.CallTimeout, time.Second)
	config.OpenTimeout = cmp.Or(config.OpenTimeout, 10*time.Second)
	m := &Module{config: config, bytes: bytes.Clone(module), sum: sha256.Sum256(module)}
	if err := m.compile(); err != nil {
		return nil, fmt.Errorf("wasmhost: cannot load the module, which must come from `evenstep build`: %w", err)
	}
	if err := m.describe(); err != nil {
		return nil, err
	}
	return m, nil
}

// SHA256 returns the hash of the module's bytes, by which stores and clients know it.
func (m *Module) SHA256() [sha256.Size]byte { return m.sum }

// Bytes returns the module as it was loaded. Only read it.
func (m *Module) Bytes() []byte { return m.bytes }

// Describe implements [sim.Program]. It does not run the module again.
func (m *Module) Describe() (*sim.Description, error) { return describe.Parse(m.described) }

// Open implements [sim.Program]. Each machine has memory of its own, which
// only its Close frees.
func (m *Module) Open(setup sim.Setup) (sim.Machine, error) {
	in, err := m.start()
	if err != nil {
		return nil, err
	}
	if _, err := in.call(callOpen, abi.AppendSetup(nil, setup)); err != nil {
		return nil, in.stop(err)
	}
	in.limit = m.config.CallTimeout
	return &machine{instance: in}, nil
}

func (m *Module) compile() (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("the compiler gave up: %v", v)
		}
	}()
	metered, err := wasmfile.Meter(m.bytes)
	if err != nil {
		return err
	}
	config := wazero.NewRuntimeConfig()
	if m.config.Interpret {
		config = wazero.NewRuntimeConfigInterpreter()
	}
	ctx := context.Background()
	m.runtime = wazero.NewRuntimeWithConfig(ctx, config.WithMemoryLimitPages(uint32(m.config.MaxMemory/pageSize)))
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, m.runtime); err != nil {
		return err
	}
	i32 := []api.ValueType{api.ValueTypeI32}
	_, err = m.runtime.NewHostModuleBuilder(wasmfile.RefuelModule).NewFunctionBuilder().
		WithGoFunction(api.GoFunc(refuel), i32, i32).Export(wasmfile.RefuelName).Instantiate(ctx)
	if err != nil {
		return err
	}
	// Half of the cores stay free for the matches that are running.
	m.compiled, err = m.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)/2), metered)
	if err != nil {
		return err
	}
	return checkExports(m.compiled)
}

func checkExports(compiled wazero.CompiledModule) error {
	if compiled.ExportedMemories()["memory"] == nil {
		return errors.New("it does not export its memory")
	}
	i32, all := []api.ValueType{api.ValueTypeI32}, compiled.ExportedFunctions()
	for c, name := range exportNames {
		params, results := i32, i32
		switch export(c) {
		case callInitialize:
			params, results = nil, nil
		case callVersion:
			params = nil
		}
		if f := all[name]; f == nil || !slices.Equal(f.ParamTypes(), params) || !slices.Equal(f.ResultTypes(), results) {
			return fmt.Errorf("it does not export %s as version %d of the ABI defines it", name, abi.Version)
		}
	}
	return nil
}

func (m *Module) describe() error {
	in, err := m.start()
	if err != nil {
		return err
	}
	defer in.Close()
	reply, err := in.call(callDescribe, nil)
	if err != nil {
		return err
	}
	if m.description, err = describe.Parse(reply); err != nil {
		return fmt.Errorf("%w: %w", ErrReply, err)
	}
	m.described = bytes.Clone(reply)
	return nil
}
