/* The groups of tandem-fault-tests, for ../main.c. */
#ifndef TANDEM_TESTS_FAULTS_GROUPS_H
#define TANDEM_TESTS_FAULTS_GROUPS_H

#define GROUPS(X) X(memory) X(vendors) X(loss) X(threads) X(processes) X(soak)

#endif
