package main

import (
	"os"
	"os/exec"
	"testing"

	"example.com/percolator/cmd"
	"example.com/percolator/internal/testsite"
)

// TestMain lets the test binary stand in for this program, and for the stock one.
func TestMain(m *testing.M) {
	switch os.Getenv("RUN_AS") {
	case "prices":
		main()
	case "stock":
		cmd.Main()
	}
	os.Exit(m.Run())
}

func TestPricesAreBackfilledAndFollowed(t *testing.T) {
	site, data := testsite.New(t), t.TempDir()
	run := func(program string, args ...string) string {
		t.Helper()
		command := exec.Command(os.Args[0], append(args, "--data", data)...)
		command.Env, command.Stderr = append(os.Environ(), "RUN_AS="+program), t.Output()
		out, err := command.Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return string(out)
	}
	wantPrices := func(lamp string) {
		t.Helper()
		want := "url,price\n" + site.URL + "/desk,120\n" + site.URL + "/lamp," + lamp + "\n"
		if got := run("prices", "prices", "--format", "csv"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	site.Link("/", "/lamp", "/desk")
	site.Set("/lamp", testsite.Page{Raw: `<meta itemprop=price content=9.99><p>A lamp`})
	site.Set("/desk", testsite.Page{Raw: `<p>A desk for <b itemprop=price> 120 </b>`})
	run("stock", "ingest", site.URL)
	site.TakeTraffic()
	wantPrices("9.99")
	if requests := site.TakeTraffic().Requests; len(requests) > 0 {
		t.Fatal("fetched", requests)
	}

	site.Set("/lamp", testsite.Page{Raw: `<meta itemprop=price content=7.50><p>A lamp`})
	run("prices", "refresh")
	wantPrices("7.50")
	run("prices", "verify")
}
