//go:build integration

package testserver

import (
	"errors"
	"net"
	"os/exec"
	"strconv"
	"testing"
)

func TestIntegrationLaunchNoticesATakenPort(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	_, err = launch(t, exec.Command(Binary(t, "nats-server"), "--addr", "127.0.0.1", "--port", port), "Server is ready")
	if !errors.Is(err, errPortTaken) {
		t.Errorf("got %v, want %v", err, errPortTaken)
	}
}

func TestIntegrationNATSNodeComesBack(t *testing.T) {
	cluster := NATSCluster(t)
	killed := cluster.nodes[1].process
	cluster.Restart(1)
	cluster.WaitHealthy()
	if killed.running() || !cluster.nodes[1].process.running() {
		t.Error("the node was not replaced by a new process")
	}
}
