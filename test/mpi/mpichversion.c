/* Stands in for that of an MPICH with libfabric built in: it is linked with a libmpi that loads none. */

#include <stdio.h>

int main(void) { return puts("MPICH Device: ch4:ofi") < 0; }
