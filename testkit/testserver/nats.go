package testserver

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// NATS is a cluster of nats-server processes with JetStream.
type NATS struct {
	tb    testing.TB
	name  string // unique, so that no route joins another test's cluster
	nodes [3]natsNode
}

type natsNode struct {
	client, route, monitor int
	dir                    string
	process                *process
}

// NATSCluster starts three nodes, and waits until they can hold a replicated stream.
func NATSCluster(tb testing.TB) *NATS {
	tb.Helper()
	var c *NATS
	startWithRetries(tb, func() error {
		c = &NATS{tb: tb, name: rand.Text()}
		for i := range c.nodes {
			c.nodes[i] = natsNode{client: FreePort(tb), route: FreePort(tb), monitor: FreePort(tb), dir: tb.TempDir()}
		}
		for i := range c.nodes {
			if err := c.start(i); err != nil {
				for started := range i {
					c.Kill(started)
				}
				return err
			}
		}
		return nil
	})
	c.WaitHealthy()
	return c
}

// URL lists all nodes, as --nats takes them.
func (c *NATS) URL() string {
	return c.urls(func(node natsNode) int { return node.client })
}

func (c *NATS) urls(port func(natsNode) int) string {
	var urls []string
	for _, node := range c.nodes {
		urls = append(urls, "nats://"+address(port(node)))
	}
	return strings.Join(urls, ",")
}

// Kill ends node 0, 1 or 2 with SIGKILL.
func (c *NATS) Kill(node int) { c.nodes[node].process.kill() }

// Restart kills a node if it runs, and starts it on its old ports and data.
// It does not wait for the node to catch up.
func (c *NATS) Restart(node int) {
	c.tb.Helper()
	c.Kill(node)
	startWithRetries(c.tb, func() error { return c.start(node) })
}

// Wipe restarts all nodes without their data, as if the cluster had been replaced.
func (c *NATS) Wipe() {
	c.tb.Helper()
	for i := range c.nodes {
		c.Kill(i)
		c.nodes[i].dir = c.tb.TempDir()
	}
	for i := range c.nodes {
		c.Restart(i)
	}
	c.WaitHealthy()
}

func (c *NATS) start(i int) (err error) {
	c.tb.Helper()
	node := &c.nodes[i]
	cmd := exec.Command(Binary(c.tb, "nats-server"), "--jetstream", "--store_dir", node.dir, "--name", "n"+strconv.Itoa(i),
		"--addr", "127.0.0.1", "--port", strconv.Itoa(node.client), "--http_port", strconv.Itoa(node.monitor),
		"--cluster_name", c.name, "--cluster", "nats://"+address(node.route),
		"--routes", c.urls(func(node natsNode) int { return node.route }))
	node.process, err = launch(c.tb, cmd, `(?s)Server is ready.*Listening for route|Listening for route.*Server is ready`)
	return err
}

// WaitHealthy waits until a leader sees both other nodes up to date. All nodes must be running.
func (c *NATS) WaitHealthy() {
	c.tb.Helper()
	Eventually(c.tb, "a JetStream leader with two followers", func() error {
		for _, node := range c.nodes {
			if node.currentFollowers() == len(c.nodes)-1 {
				return nil
			}
		}
		return errors.New("none yet")
	})
}

// currentFollowers returns 0 unless the node answers and leads.
func (n natsNode) currentFollowers() int {
	var status struct {
		Meta struct {
			Replicas []struct{ Current, Offline bool }
		} `json:"meta_cluster"`
	}
	answer, err := call(http.MethodGet, "http://"+address(n.monitor)+"/jsz", nil, nil)
	if err != nil || json.Unmarshal(answer, &status) != nil {
		return 0
	}
	count := 0
	for _, replica := range status.Meta.Replicas {
		if replica.Current && !replica.Offline {
			count++
		}
	}
	return count
}

// NATSWithConfig starts one server from a configuration file, with addresses and
// a data directory of its own. It returns the clients' address and the server's log.
func NATSWithConfig(tb testing.TB, path string) (hostPort string, output func() string) {
	tb.Helper()
	config, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	dir := tb.TempDir()
	// The server refuses a flag that repeats this setting.
	config = regexp.MustCompile(`store_dir: .*`).ReplaceAllLiteral(config, []byte("store_dir: "+strconv.Quote(dir)))
	path = writeFile(tb, filepath.Join(dir, "nats.conf"), string(config))
	var server *process
	startWithRetries(tb, func() (err error) {
		port := FreePort(tb)
		hostPort = address(port)
		server, err = launch(tb, exec.Command(Binary(tb, "nats-server"), "--config", path, "--addr", "127.0.0.1",
			"--port", strconv.Itoa(port), "--http_port", strconv.Itoa(FreePort(tb))), `Server is ready`)
		return err
	})
	return hostPort, server.output
}
