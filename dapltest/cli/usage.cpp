#include "dapltest/cli/command_line.hpp"

namespace dapltest {

std::string_view usage() {
  return R"(Tests a uDAPL provider and the path between two hosts.

usage: dapltest [-T S]                           serve clients until one of them says quit
       dapltest -T T -s HOST [options] OP...     transaction test
       dapltest -T P -s HOST [options] OP        bandwidth and latency
       dapltest -T Q -s HOST                     make the server quit
       dapltest -T L [options] [TEST...]         how many objects the provider can make
       dapltest -T F -f FEATURE [caseN...]       check single calls
       dapltest -f FILE                          take the arguments from FILE

HOST is a name or an IP address; on a ucm entry, the address that the server prints.

Every mode:
  -D ENTRY      entry of dat.conf (default: the first that opens)
  -n NUMBER     the server's qualifier (62000)
  -R QOS        BE, HT, LL, EC or PM (BE)
  -d            say more
  --timeout S   give up on a peer that makes no progress for S seconds (30)
  --json        print JSON, one object a line, in place of the text
  --help, --version

Transaction test:
  OP            client|server SR|RW|RR [SIZE [COUNT]] [-f]
                That side sends, writes or reads COUNT segments (1) of SIZE bytes (4096).
                Without -V, each side needs an SR. -f pairs a client SR with a server SR.
  -i N          iterations (1000)
  -t N          threads (1)
  -w N          endpoints for each thread (1)
  -V            check the data
  -P            poll for completions
  -Q            wait for completions through a CNO
  -r            the server uses reserved service points

Performance test:
  OP            SR|RW|RR [SIZE [COUNT]]: sends, RDMA writes or RDMA reads
                FA|CS: fetch-and-add or compare-and-swap, of 8 bytes
                The latency is half a ping-pong for SR, and otherwise from post to completion.
  -i N          operations (1000)
  -p N          operations in flight (as many as possible)
  -m b|p        block or poll for completions (b)
  -b            bandwidth in both directions at once
  --ping-pong   the latency of RW as half a ping-pong, polling on memory
  --sweep[=N]   test every size from N (1), doubling, up to SIZE (1048576)
  OFA DAPL's server has only RW and RR, without -b and --ping-pong.

Limit test:
  TEST          limit_ia limit_pz limit_cno limit_evd limit_ep limit_rsp limit_psp
                limit_lmr limit_rpost limit_size_lmr (all)
  -m N          stop at N objects (1000)
  -w N          spread them over N open adapters (1)

Function tests:
  FEATURE       hwconn endpoint pz mem connmgt queryinfo

Examples:
  dapltest -T S -D dapl-local &
  dapltest -T T -s 127.0.0.1 -D dapl-local -t 2 -w 4 -V client SR 4096 2 server RW 65536
  dapltest -T P -s 127.0.0.1 -D dapl-local RW 1048576
  dapltest -T P -s 127.0.0.1 -D dapl-local --sweep RR
  dapltest -T P -s 127.0.0.1 -D dapl-local -b -m p SR 65536
  dapltest -T P -s 127.0.0.1 -D dapl-local --json RW 8 | jq '.results[0].latency_p99_us'
  dapltest -T Q -s 127.0.0.1 -D dapl-local

Exit status: 0 if everything passed, otherwise 1. Ctrl-C closes all connections first.)";
}

}  // namespace dapltest
