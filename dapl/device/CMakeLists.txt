dapl_layer(dapl_device INTERFACE ON dapl_sys)
