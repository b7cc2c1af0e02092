# The answer of a simulator's service, with the fields and numbers of simulation_interfaces.
uint8 RESULT_FEATURE_UNSUPPORTED=0
uint8 RESULT_OK=1
uint8 RESULT_INCORRECT_STATE=3
uint8 RESULT_OPERATION_FAILED=4

uint8 result
string error_message
